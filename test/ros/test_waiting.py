from recap_ros.ros.waiting import WaitingRoom


def test_the_newest_ready_image_goes_and_none_waits_for_ever(rig):
    reached, patience, handled = [0], [1000.0], []
    room = WaitingRoom(rig.node, lambda image: image > reached[0], lambda: patience[0], handled.append)
    for image in range(5):
        room.add(image)
    assert handled == [0]
    reached[0] = 2
    rig.wait(lambda: handled == [0, 2])
    patience[0] = 0.01
    rig.wait(lambda: handled == [0, 2, 3, 4])


def test_a_fast_camera_does_not_put_off_the_deadline(rig):
    handled, images = [], iter(range(10**9))
    room = WaitingRoom(rig.node, lambda _: True, lambda: 0.05, handled.append)
    while not handled:
        room.add(newest := next(images))
    assert newest - handled[0] < 8
