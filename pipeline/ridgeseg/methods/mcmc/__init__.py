"""`mcmc` and `mcmc-ga`: Zhan, Sun, Yin and Chen 2005, a Markov chain of closed curves.

docs/methods.md lists what the paper leaves open and each departure from it.
"""

from ridgeseg.arrays import Grey
from ridgeseg.methods.decision import Decision
from ridgeseg.methods.parameters import ChainParameters, GeneticParameters
from ridgeseg.methods.protocol import Method, Setup


def decide(image: Grey, setup: Setup[None, ChainParameters]) -> Decision:
    # numba takes half a second to load, which a process that only plans a run can save.
    from ridgeseg.methods.mcmc.search import find_boundary

    return find_boundary(image, setup.parameters, setup.seed)


PLAIN = Method("mcmc", decide, 0.05, parameter_type=ChainParameters)
GENETIC = Method("mcmc-ga", decide, 0.02, parameter_type=GeneticParameters)
