"""Learners that are written as one function of a trial, and run as a tape."""
