"""The tables, text and figures of one fit to a user's own sample."""
