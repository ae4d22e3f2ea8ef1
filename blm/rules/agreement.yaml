# The sequences of BLM-AgrF: one for each way to choose a cycle for every noun, 2 × 2 × 6.
# A noun goes round its cycle, and takes the next state after `every` sentences.
subject:
  rule: R1
  every: 1
  cycles:
    - [singular, plural]
    - [plural, singular]
first:
  rule: R3
  every: 2
  cycles:
    - [singular, plural]
    - [plural, singular]
second:
  rule: R4
  presence_rule: R2
  every: 4
  cycles:
    - [absent, singular]
    - [absent, plural]
    - [singular, absent]
    - [singular, plural]
    - [plural, absent]
    - [plural, singular]
