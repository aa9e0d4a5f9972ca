from recap_ros.ros import soak


def test_a_short_soak_sees_tracks_come_and_leaves_no_publisher(monkeypatch):
    monkeypatch.setattr(soak, "_WARM_VISITS", 0)
    rows = soak.soak(minutes=0.15, rate=10, device="cpu")
    assert [(row["node"], row["publishers left"]) for row in rows] == [("object_node", 0), ("people_node", 0)]
    assert all(row["tracks"] >= 1 for row in rows)
