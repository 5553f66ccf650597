"""Kernels over flat arrays: grow trees and walk them. The only importer of Numba."""
