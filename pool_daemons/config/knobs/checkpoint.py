"""The standard universe and the checkpoint server."""

from pool_daemons.config.knobs import Knob

KNOBS = [
    Knob(
        "USE_CKPT_SERVER", "true", "boolean", "Whether this host's checkpoints go to CKPT_SERVER_HOST, if that is set."
    ),
    Knob("CKPT_SERVER_HOST", "", "text", "The checkpoint server. With none, checkpoints go to the submit host."),
    Knob("CKPT_SERVER_DIR", "$(LOCAL_DIR)/checkpoints", "path", "Where a checkpoint server keeps them."),
]
