"""HTCondor's condor_submit_dag and Submit.from_dag write the command line that its own condor_dagman takes."""

from pool_daemons.commands.dag_job import as_argument

MARK = "-lockfile"  # they always give it, after the options that all of HTCondor's daemons take
# Options that change nothing here, with how many values each has.
IDLE_OPTIONS = {
    **dict.fromkeys((MARK, "-csdversion", "-dagman", "-debug", "-submitmethod", "-batch-name", "-batch-id"), 1),
    **dict.fromkeys(("-verbose", "-update_submit", "-allowversionmismatch", "-do_recurse", "-no_recurse"), 0),
    "-dorecov": 0,  # a run that was cut short always carries on
}


def translated(words: list[str]) -> list[str]:
    keys = [word.lower() for word in words]
    if MARK not in keys:
        return words
    ours: list[str] = []
    at = keys.index(MARK)
    while at < len(words):
        if keys[at] == "-dag":
            ours += map(as_argument, words[at + 1 : at + 2])
            at += 1
        elif keys[at] in IDLE_OPTIONS:
            at += IDLE_OPTIONS[keys[at]]
        else:
            ours.append(words[at])
        at += 1
    return ours
