"""Must-link and cannot-link constraints as Jensen–Shannon factors (Sristy et al.).

A factor f multiplies the joint probability by exp(−(D_f − l_f)² / 2σ²), where D_f is the divergence
between its words' topic distributions, and l_f is 0 for a must-link and 1 for a cannot-link.
"""

from aspectra.models.constraints.factors import FactorPass, constrain_counts, divergences
from aspectra.models.constraints.words import link_word_lists, resolve

__all__ = ["FactorPass", "constrain_counts", "divergences", "link_word_lists", "resolve"]
