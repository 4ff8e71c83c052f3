"""From files to shards: readers, filters, dedup and cap, the tokenizer, and sampling weights."""
