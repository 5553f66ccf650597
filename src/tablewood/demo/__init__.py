"""A made-up table of machinery auctions. `truths` states what was planted in it; `sales` draws the rows."""
