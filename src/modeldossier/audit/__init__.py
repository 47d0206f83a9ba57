"""Checks, the manifest, the seal and signatures."""
