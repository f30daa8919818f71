"""The files of Ngene, Sawtooth, Qualtrics and the R packages."""
