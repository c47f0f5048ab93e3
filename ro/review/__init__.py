"""Cross-model review of code and of plans, and consultations.

`rounds` is the place to start reading. A round takes a `subject`, finds the thread that it
continues (`threads`), works out its calls (`call_plan`), makes them (`panel`), merges the answers
into the known findings (`dedupe`), and stores them (`ledger`).
"""
