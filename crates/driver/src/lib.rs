//! The KFD and DRM ioctls and the sysfs tree, over the simulated device.
