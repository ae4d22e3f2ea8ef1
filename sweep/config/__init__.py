"""The sweep file: its keys, its space of parameters, and the trials that it stands for."""
