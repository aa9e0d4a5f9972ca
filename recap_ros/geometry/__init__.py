"""Cameras, transforms and kinematics: arrays in, arrays out."""
