from wordfuse.report.tables import timing


def test_a_stages_time_counts_overlaps_once_and_pauses_not_at_all():
    spent = timing([(5, 0, 4, 4), (5, 1, 3, 2), (5, 100, 101, 1), (10, 7, 9, 1.5)])
    assert spent.to_dict("list") == {"stage": [5, 10], "seconds": [5, 2], "cpu_seconds": [7, 1.5]}
