# Python comes from conda-forge, and pip installs the same pins as the Makefile does.
name: causalconcept
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip
  - pip:
      - --requirement requirements.txt
      - --editable .
