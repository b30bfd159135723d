"""Ansible's INI inventory, also when Windows has saved it with a byte-order mark."""

from ansible.plugins.inventory import ini


class InventoryModule(ini.InventoryModule):  # type: ignore[misc]
    NAME = "pool_ini"

    def _parse(self, lines: list[str]) -> None:
        super()._parse([line.removeprefix("\ufeff") for line in lines])
