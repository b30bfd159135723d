"""What marks a job that came through a door."""

GUEST = "GatewayIdentity"
UPLOADS_INPUTS = "UploadsInputs"
SHARED_INPUTS = "all"  # the directory in an upload whose files every job gets
LOG_MARK = "?gateway>"  # ends the address in the submit event of a log that the commands keep
