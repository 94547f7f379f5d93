"""The engine for level statistics: a full diagonalisation, with the levels sorted into sectors."""

from dataclasses import dataclass

from sparsekrylov import costs
from sparsekrylov.costs import Cost
from sparsekrylov.dynamics.closed import ClosedSystem
from sparsekrylov.dynamics.level_sectors import Sector, sectors, shows_no_structure
from sparsekrylov.engines.capabilities import FindsLevels
from sparsekrylov.linalg.blocks import least_tile_bytes


@dataclass
class Levels(FindsLevels):
    system: ClosedSystem
    method = "spectral"

    @property
    def least_bytes(self) -> float:
        return least_tile_bytes(self.system.dimension)

    def sectors(self) -> list[Sector]:
        return list(sectors(self.system))

    def may_hide_sectors(self) -> bool:
        return shows_no_structure(self.system)

    def sectors_cost(self) -> Cost:
        sizes, itemsize = (
            self.system.blocks.sizes.astype(float),
            self.system.generator.dtype.itemsize,
        )
        search = Cost(itemsize / 4 * (sizes**3).sum() / costs.FLOPS, 0)
        return self.system.diagonalisation_cost((12 + 1.5 * itemsize) * sizes[0] ** 2) + search
