from setuptools import setup

setup(name="sample_plugin", version="1.2", py_modules=["sample"], install_requires=["fusion-common"])
