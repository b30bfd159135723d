"""The table in docs/security.md, and the tests that stand behind each of its cells."""

import re
from pathlib import Path

TESTS = Path(__file__).parents[1]
NOT_SERVED = "nobody_launches_advertises_or_administers"

# For each row: the tests of both columns, of ours alone, and of HTCondor's alone.
PROOFS = {
    "a stranger: list, submit or change anything": (
        "a_stranger_can_neither_list_nor_change",
        "someone_with_nothing_to_show_is_told_what_to_ask_for",
        "an_outsider_reads_only_from_a_listed_address",
    ),
    "a stranger: join the pool": ("", "a_certificate_from_another_authority_is_refused", NOT_SERVED),
    "an anonymous reader: see arguments or an environment": (
        "",
        "the_owners_own_page_shows_no_arguments_or_environment",
        "an_anonymous_reader_finds_no_arguments_or_environment_anywhere another_member_only_reads_and_sees_no_secrets",
    ),
    "an anonymous reader: change a job": (
        "",
        "it_answers_only_to_its_own_names_and_changes_nothing",
        "an_anonymous_reader_changes_nothing",
    ),
    "a token's holder: use it once it has expired": ("an_expired_token_opens_nothing", "", ""),
    "a token's holder: use it once it is revoked": (
        "a_revoked_token_opens_nothing_and_loses_its_connections",
        "a_revoked_token_is_cut_off_though_its_holder_says_nothing",
        "",
    ),
    "a token's holder: go beyond its scope": ("a_token_for_reading_submits_nothing", "", ""),
    "a guest: reach another guest's jobs": (
        "a_guest_reaches_no_job_of_another_on_the_same_account",
        "people_who_share_an_account_reach_only_their_own_jobs",
        "",
    ),
    "a guest: upload a name with `..` or an absolute one": ("an_upload_stays_in_its_directory", "", ""),
    "a guest: open a path or run a job on the submit host": (
        "a_guest_gets_at_no_file_and_runs_nothing_on_the_submit_host",
        "a_guests_paths_name_nothing_on_the_gateway_host",
        "a_digest_runs_no_command no_file_that_a_digest_names_is_looked_at",
    ),
    "a user: change another's job": ("a_user_cannot_change_anothers_job", "", "users_of_a_submit_host_own_their_jobs"),
    "a user: see another's environment or URL logins": (
        "a_user_sees_no_environment_or_url_login_of_anothers",
        "a_url_login_and_a_crashs_last_words_are_for_the_owner",
        "",
    ),
    "a user: read or fill another's spool, or tail their job": (
        "a_user_can_neither_fill_nor_fetch_anothers_spool",
        "a_dag_runs_as_its_owner_and_a_running_nodes_output_can_be_read",
        "",
    ),
    "a user: name an input, output or log that they may not open, even by a link": (
        "a_job_names_only_what_its_owner_may_open",
        "files_are_read_and_written_with_the_owners_rights_alone",
        "",
    ),
    "a user: set a [protected attribute](#protected-attributes)": (
        "what_the_schedd_sets_cannot_be_submitted what_is_protected_cannot_be_edited"
        " a_substitution_changes_neither_the_account_nor_who_is_charged",
        "",
        "their_tools_set_nothing_that_is_protected",
    ),
    "a user: submit as root, `condor` or a reserved account, or charge someone else": (
        "only_an_ordinary_account_submits nobody_is_charged_for_anothers_job",
        "",
        "",
    ),
    "a user: administer, or pose as a daemon": (
        "",
        "a_user_is_neither_an_administrator_nor_a_daemon a_caller_cannot_be_vouched_for_twice_or_to_the_master",
        f"{NOT_SERVED} only_a_new_private_directory_proves_anything",
    ),
    "a user: stop a daemon with an odd value or request": (
        "dependencies_that_keep_changing_hold_the_job",
        "any_value_in_any_attribute a_long_request_breaks_no_link_between_daemons",
        "malformed_messages_harm_no_other_connection one_users_text_spoils_no_listing_of_anothers",
    ),
    "a user: fill a daemon's memory with requests": (
        "",
        "a_users_unfinished_messages_share_one_limit a_users_unread_listings_are_limited"
        " a_guests_unfinished_messages_share_one_limit",
        "the_doors_unfinished_messages_share_one_limit the_doors_open_transactions_share_one_limit"
        " the_door_holds_little_of_listings_that_nobody_reads",
    ),
    "a user: pass text off as a log line or a mail header": (
        "text_stays_text_in_logs_and_mail",
        "only_an_address_reaches_the_mailer",
        "",
    ),
    "a user: pass text off as a shell command or as markup": (
        "",
        "files_and_odd_text_travel_over_ssh any_text_survives_packing a_container_gets_the_jobs_words_as_words"
        " a_batch_scripts_name_directory_and_variables_run_nothing"
        " only_a_node_of_the_job_has_a_command_run a_batch_links_to_its_own_jobs_whatever_its_name"
        " every_page_fits_a_phone_shows_text_as_text_and_loads_only_its_own_files",
        "",
    ),
    "a job: reach the host's keys or daemons, or another user's job": (
        "",
        "a_job_reaches_neither_the_daemons_nor_a_neighbour a_job_gives_no_orders_to_its_hosts_daemons"
        " a_starter_that_a_job_has_taken_over_can_report_nothing_too_large_to_pass_on",
        "",
    ),
    "a job: bring back, by a link, a file that it cannot read": (
        "",
        "a_link_that_a_job_makes_fetches_only_what_the_job_could_read",
        "",
    ),
    "a job: replace a hidden file of its owner's home directory": (
        "",
        "a_job_replaces_a_hidden_file_of_the_home_directory_only_if_it_is_listed",
        "",
    ),
    "a job: make its host turn other users' jobs away": (
        "",
        "a_job_that_spoils_its_scratch_space_keeps_only_its_owner_off_the_host",
        "",
    ),
    "a worker: submit, change a job or administer": (
        "",
        "a_worker_changes_no_job_and_sees_no_environment_whoever_it_says_is_asking"
        " a_worker_neither_administers_nor_stands_in_for_another_daemon",
        "an_anonymous_reader_changes_nothing",
    ),
    "a worker: speak for another host or end another's run": (
        "",
        "a_worker_advertises_only_its_own_slots a_worker_ends_no_run_of_another a_host_cannot_speak_for_another",
        NOT_SERVED,
    ),
    "a worker: write outside the initial directory, or in `~/.ssh`": (
        "",
        "a_worker_writes_nothing_outside_the_initial_directory a_worker_plants_no_login_key_in_a_home_directory"
        " a_worker_returns_no_files_for_a_job_that_ran_in_place",
        "",
    ),
    "a worker: get files from outside the initial directory": (
        "",
        "a_worker_does_not_choose_which_of_the_owners_files_travel"
        " the_shadow_sends_nothing_from_outside_the_initial_directory",
        "",
    ),
    "a worker: stop a daemon with an odd slot or report": (
        "",
        "a_workers_odd_slot_is_not_stored a_workers_long_reason_is_cut_short odd_slots_stop_no_matching",
        "",
    ),
    "a worker: fill a daemon's memory with requests": (
        "",
        "a_worker_gets_no_more_room_in_a_daemon_by_making_up_users",
        "",
    ),
    "a worker: fill a daemon's memory with ads": (
        "",
        "a_workers_growing_ad_is_refused_before_it_is_too_large_to_pass_on"
        " a_workers_ads_share_one_limit_over_all_its_connections a_machine_may_read_only_so_much_of_jobs"
        " made_up_names_do_not_pile_up_or_push_real_accounts_out",
        "",
    ),
    "a worker: report false usage": (
        "",
        "a_workers_false_usage_can_be_traced_and_undone the_books_are_right_again_once_a_lying_worker_has_gone",
        "",
    ),
    "a removed host: connect, or stay connected": (
        "a_removed_host_is_shut_out_of_every_daemon_and_both_doors",
        "a_revoked_host_is_dropped_at_once",
        "",
    ),
}


def names_of_tests(pattern):
    return {name for path in TESTS.glob(pattern) for name in re.findall(r"(?m)^def test_(\w+)", path.read_text())}


def test_the_table_and_the_tests_are_in_step():
    section = (TESTS.parent / "docs/security.md").read_text().partition("## What is refused")[2].partition("\n#")[0]
    rows = [line[2:-2].split(" | ") for line in section.splitlines() if line.startswith("| ")][1:]
    promised = {f"{who}: {deed}": (ours != "-", theirs != "-") for who, deed, ours, theirs in rows}
    assert promised == {row: (bool(both + ours), bool(both + theirs)) for row, (both, ours, theirs) in PROOFS.items()}
    named = {name for columns in PROOFS.values() for names in columns for name in names.split()}
    assert not named - names_of_tests("*/test_*.py")
    assert names_of_tests("access/test_*.py") - named == {"the_table_and_the_tests_are_in_step"}
