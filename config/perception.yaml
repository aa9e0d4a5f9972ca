# Every parameter at its default. Copy this file, edit it, and launch with recap_params:=<your copy>.
# Those marked (live) can also be changed with `ros2 param set` while the node runs.

/**/object_node:
  ros__parameters:
    # The models to run, as a list of names or paths; all is every one on the search path.
    objects: all
    sizes:
      # The true width in metres of this category's objects; 0 uses the category's prior. (live)
      cabinet: 0.0
      drawer: 0.0
      eyeglasses: 0.0
      laptop: 0.0
      scissors: 0.0
      suitcase: 0.0
    # The weakest source of scale for which a pose is published: prior, configured or depth. (live)
    require_scale: prior
    # Goes before every frame. auto is empty in the namespaces / and /recap, and "<namespace>/" in any other.
    frame_prefix: auto
    # For a camera that moves: a frame that stands still, such as odom, in which tracks are held. (live)
    fixed_frame: ""
    # all, or root to send only each track's first frame and leave the others to a robot_state_publisher. (live)
    tf_mode: all
    # Seconds for which an image may wait for its depth and its transform. (live)
    max_wait: 0.1
    # Results that go out more than this many seconds after their stamp cause a warning; 0 for never. (live)
    max_age: 1.0
    # A static frame to add at the camera, with x forward and z up, for RViz; empty for none.
    view_frame: ""
    # Seconds for which a lost object is reported and keeps its id. (live)
    keep_lost: 5.0
    # raw, or compressed to read <image>/compressed.
    transport: raw
    # raw uses CameraInfo's K and D, rectified uses its P; auto looks for "rect" in the topic's name. (live)
    projection: auto
    # The horizontal field of view of a camera without calibration; with 0 such a camera gives 2D outputs only. (live)
    fov_deg: 0.0
    # Seconds without an image after which all tracks are lost. Raise it for a camera slower than 5 Hz. (live)
    camera_timeout: 0.3
    # Where the networks run: cpu, cuda or cuda:N.
    device: cpu
    # The most threads that one network may use. Raise it only if there are cores to spare.
    threads: 1
    # Configure and activate at start; false leaves that to a lifecycle manager.
    autostart: true

/**/people_node:
  ros__parameters:
    # The id of the person whose arms are published; empty selects the nearest and keeps them while tracked. (live)
    target_person: ""
    # People's true height in metres, for metres without depth; 0 takes an average adult's. (live)
    person_height: 0.0
    # Outline models of your own to track, as a list of names or paths, or all.
    outlines: none
    # Whether to look for people; false leaves only the outline models.
    people: true
    # The weakest source of scale for which a pose is published: prior, configured or depth. (live)
    require_scale: prior
    # Goes before every frame. auto is empty in the namespaces / and /recap, and "<namespace>/" in any other.
    frame_prefix: auto
    # For a camera that moves: a frame that stands still, such as odom, in which tracks are held. (live)
    fixed_frame: ""
    # all, or root to send only each track's first frame and leave the others to a robot_state_publisher. (live)
    tf_mode: all
    # Seconds for which an image may wait for its depth and its transform. (live)
    max_wait: 0.1
    # Results that go out more than this many seconds after their stamp cause a warning; 0 for never. (live)
    max_age: 1.0
    # A static frame to add at the camera, with x forward and z up, for RViz; empty for none.
    view_frame: ""
    # Seconds for which a lost person is reported. (live)
    keep_lost: 5.0
    # raw, or compressed to read <image>/compressed.
    transport: raw
    # raw uses CameraInfo's K and D, rectified uses its P; auto looks for "rect" in the topic's name. (live)
    projection: auto
    # The horizontal field of view of a camera without calibration; with 0 such a camera gives 2D outputs only. (live)
    fov_deg: 0.0
    # Seconds without an image after which all tracks are lost. Raise it for a camera slower than 5 Hz. (live)
    camera_timeout: 0.3
    # Where the networks run: cpu, cuda or cuda:N.
    device: cpu
    # The most threads that one network may use. Raise it only if there are cores to spare.
    threads: 1
    # Configure and activate at start; false leaves that to a lifecycle manager.
    autostart: true

/**/replay_node:
  ros__parameters:
    # An image, folder, video or bag, a webcam's number, or demo.
    source: demo
    # The camera, in a bag that has several.
    image_topic: ""
    # A bag's depth topic, or none; empty takes the one that is registered to the camera.
    depth_topic: ""
    # A ROS or OpenCV calibration file, which replaces the source's own.
    calibration: ""
    # The horizontal field of view of a source without calibration; 0 assumes a webcam's, and says so.
    fov_deg: 0.0
    # Start again at the end; false exits there.
    loop: true
    # The frame rate of a folder of images.
    fps: 30.0
    # Larger images are shrunk to this many pixels on their longer side.
    max_side: 1920
    # The images' frame.
    frame_id: replay_optical_frame
    # A static parent of frame_id with x forward and z up, for RViz; empty for none.
    link_frame: replay_link
    # A status topic, such as objects/status, that must answer each frame before the next goes, so none is dropped.
    paced_by: ""
