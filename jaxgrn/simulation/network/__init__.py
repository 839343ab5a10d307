"""The kinetic model of GeneNetWeaver: mRNA, protein and regulatory modules."""
