"""A sweep as a job on a cluster. `head` runs there, and the rest on the user's machine."""
