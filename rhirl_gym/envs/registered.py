"""The classes behind the registered ids: each pairs an adapter with a domain."""

from rhirl_gym.envs.adapter import DomainEnv
from rhirl_gym.envs.car.dynamics import MountainCar
from rhirl_gym.envs.highway.dynamics import Highway
from rhirl_gym.envs.lander.dynamics import LunarLander
from rhirl_gym.envs.navigation.dynamics import navigation
from rhirl_gym.envs.vector import DomainVectorEnv


class LunarLanderEnv(DomainEnv):
    make_domain = staticmethod(LunarLander)
    metadata = DomainEnv.metadata | {"render_fps": 15}


class MountainCarEnv(DomainEnv):
    make_domain = staticmethod(MountainCar)
    metadata = DomainEnv.metadata | {"render_fps": 30}


class NavigationEnv(DomainEnv):
    make_domain = staticmethod(navigation)
    metadata = DomainEnv.metadata | {"render_fps": 10}


class HighwayEnv(DomainEnv):
    make_domain = staticmethod(Highway)
    metadata = DomainEnv.metadata | {"render_fps": 10}


class LunarLanderVectorEnv(DomainVectorEnv):
    single = LunarLanderEnv


class MountainCarVectorEnv(DomainVectorEnv):
    single = MountainCarEnv


class NavigationVectorEnv(DomainVectorEnv):
    single = NavigationEnv


class HighwayVectorEnv(DomainVectorEnv):
    single = HighwayEnv
