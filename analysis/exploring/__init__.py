"""What the parameters do, whether or not anything is compared."""
