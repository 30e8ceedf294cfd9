from tests.support import configure, suite, write


def test_the_rows_of_a_table_are_part_of_their_suites_job(gate):
    configure({"backend": "demo", "runner": "job", "job_seconds": 0})
    write("t.csv", "route\nGreeting\nBilling\n")
    done = gate("run", suite({"id": "hi", "each": "t.csv", "say": "Hello", "expect": {"route": "{{ route }}"}}))
    assert done.statuses == {"hi-1": "passed", "hi-2": "failed"}, done.output
