"""The negotiator: decides which submitter gets which slot, and keeps the fair-share accounts."""
