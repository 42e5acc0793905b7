"""One expression tree. A formula is written once, then evaluated, differentiated and printed from here."""
