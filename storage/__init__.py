"""The workspace: downloads, fingerprints, atomic publication, locks and snapshots."""
