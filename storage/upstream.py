"""Finding out, without fetching their content, which stored downloads and listings have changed at their address."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor

from storage.downloads import Download, Downloader
from storage.errors import UserError
from storage.listings import Listing
from storage.revisions import Revisions

CHECKS_AT_ONCE = 12


def check_upstream(downloader: Downloader, nodes: Iterable[Download | Listing]) -> None:
    """Mark as outdated what has changed, what cannot tell, and what does not answer, whose fetch will then say why."""

    def check(node: Download | Listing) -> None:
        copies = Revisions(downloader.workspace, node.origin())
        if (isinstance(node, Download) and node.checksum) or not (stored := copies.find()):
            return
        try:
            address = node.url if isinstance(node, Download) else node.index_address
            same = bool(copies.record()["marks"]) and copies.is_same(downloader.probe(address))
        except UserError:
            same = False
        if not same:
            downloader.outdated[copies.name] = stored
        elif copies.record()["gone"]:
            copies.note(gone=False)

    if downloader.mirror or not downloader.offline:
        with ThreadPoolExecutor(CHECKS_AT_ONCE) as pool:
            try:
                list(pool.map(check, nodes))
            except BaseException:
                downloader.stop.set()
                raise
