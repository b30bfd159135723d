"""Gathers a host's facts, and changes nothing.

This package is sent to the host with the modules that `shipping.SHIPPED` lists, and runs from memory on a bare Python.
It may import nothing else but the standard library.
"""
