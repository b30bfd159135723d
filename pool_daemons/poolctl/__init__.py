"""`poolctl`: what HTCondor has no command for. Pool hosts have this too, so it imports no part of the installer."""
