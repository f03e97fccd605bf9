"""From a raw scan, a point cloud or posed RGB-D frames, to a scene of labelled objects."""
