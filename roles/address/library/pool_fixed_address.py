"""Gives the host a fixed address, on trial until it is confirmed."""

from __future__ import annotations

from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.pool_addressing import host, plan, trial

ARGUMENTS = {
    "step": {"choices": ["try", "confirm", "undone"], "required": True},
    "address": {"type": "str", "required": True},
    "interface": {"type": "str", "default": ""},
    "prefix": {"type": "int", "default": 0},
    "gateway": {"type": "str", "default": ""},
    "rollback_seconds": {"type": "int", "default": 90},
}
SHORTEST_TRIAL = 10


def try_address(wanted: plan.Wanted, seconds: int, check_mode: bool) -> dict[str, Any]:
    if seconds < SHORTEST_TRIAL:
        raise plan.AddressError(f"pool_address_rollback_seconds is {seconds}. Allow at least {SHORTEST_TRIAL}.")
    held = host.addresses()
    if plan.is_fixed(wanted, held):
        # An interrupted run may have left it on trial. This connection is the proof that it was waiting for.
        unconfirmed = trial.is_open()
        if unconfirmed and not check_mode:
            trial.confirm()
        return {"changed": unconfirmed, "moves": False}
    if trial.is_open():
        raise plan.AddressError("An earlier address is still on trial. Run again when the host has undone it.")
    move = plan.plan_move(wanted, held, host.default_routes(), host.resolver())
    change = host.change_for(move)
    host.refuse_if_taken(move)
    result = {"changed": True, "moves": True, "old": str(move.old.ip) if move.old else "", "diff": diff(move, change)}
    if not check_mode:
        trial.begin(change, seconds)
    return result


def diff(move: plan.Move, change: plan.Change) -> list[dict[str, str]]:
    summary = f"{move.interface}: {move.old or 'no address'} becomes the fixed {move.new}, through {change.manager}\n"
    files = [{"after_header": path, "before": host.text_of(path), "after": text} for path, text in change.files.items()]
    return [{"prepared": summary + trial.script(change.stop + change.start)}, *files]


def perform(parameters: dict[str, Any], check_mode: bool) -> dict[str, Any]:
    wanted = plan.Wanted(
        plan.parse_address("pool_address", parameters["address"]),
        parameters["interface"],
        parameters["prefix"],
        plan.parse_address("pool_address_gateway", parameters["gateway"]) if parameters["gateway"] else None,
    )
    if parameters["step"] == "try":
        return try_address(wanted, parameters["rollback_seconds"], check_mode)
    if parameters["step"] == "undone":
        return {"log": trial.undone_log()}
    if not plan.is_fixed(wanted, host.addresses()):
        raise plan.AddressError(f"The host does not have {wanted.address} as a fixed address.")
    trial.confirm()
    return {"changed": True}


def main() -> None:
    module = AnsibleModule(ARGUMENTS, supports_check_mode=True)
    try:
        module.exit_json(**perform(module.params, module.check_mode))
    except (plan.AddressError, OSError) as error:
        module.fail_json(msg=str(error))


if __name__ == "__main__":
    main()
