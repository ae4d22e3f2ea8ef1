def stride(x, divisor, walker):
    return x / divisor + walker
