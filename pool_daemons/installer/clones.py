"""Telling a clone from its original, and from a host that is being renamed."""

from pool_daemons.installer.members import Member, Survey, short


def cloned_from(member: Member, members: list[Member], surveys: dict[str, Survey]) -> str:
    """The name of the pool host whose installation this host's disk carries, or "" if that is its own."""
    installed_as: str = surveys[member["name"]]["installed_as"]
    if installed_as in ("", member["fqdn"]):
        return ""
    others = [other for other in members if other is not member]
    held = [surveys[other["name"]]["installed_as"] if other["name"] in surveys else other["fqdn"] for other in others]
    return installed_as if installed_as in held else ""


def shared_identity(members: list[Member], surveys: dict[str, Survey]) -> dict[str, list[str]]:
    """For each host, which of "machine_id" and "ssh_keys" it shares with a host that has a better claim to them."""

    def seniority(member: Member) -> tuple[bool, ...]:
        survey = surveys.get(member["name"])
        if survey is None:
            return (False,)
        return True, survey["installed_as"] != member["fqdn"], short(survey["hostname"]) != short(member["fqdn"])

    seen: set[str] = set()
    shared = {}
    for member in sorted(members, key=seniority):
        marks = {"machine_id": {member["machine_id"]} - {""}, "ssh_keys": set(member["ssh_keys"])}
        shared[member["name"]] = [kind for kind, values in marks.items() if values & seen]
        seen = seen.union(*marks.values())
    return shared
