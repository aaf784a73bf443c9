"""A user's files: finding and running their claims, the ledger, and hunts."""
