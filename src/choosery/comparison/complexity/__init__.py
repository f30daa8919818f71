"""The six-design study of Danthurebandara, Yu and Vandebroek (2015), rerun."""
