"""Finding mistakes in configuration, submit files, DAGs and inventories, without running anything that they name."""

from pool_daemons.lint.findings import Finding


def lint_config_text(text: str, path: str, target: str = "pool-daemons") -> list[Finding]:
    """Check a configuration that is meant for another host: the files that it names are not looked for."""
    from pool_daemons.lint.config import check_text  # condor_submit loads this package, and needs none of that

    return check_text(text, path, target)
