"""Files and directories to a byte stream and back, in constant memory."""
