"""Open a log as a spreadsheet saved it: a title, semicolons, decimal commas and actions by name."""

import tempfile
from pathlib import Path

import rhirl_gym as rg

LOG = """\
Two short drives

Episode;Time (s);Position;Velocity;Action;Done
1;0,0;0,44;0,04;forward;FALSE
1;0,1;0,48038;0,04038;forward;TRUE
2;0,0;-0,5;0;backward;FALSE
"""

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "drives.csv")
    path.write_text(LOG)
    demos = rg.load_demos(path, env="RHIRLMountainCar-v0")  # The file does not name its environment.

for episode in demos:
    print(episode, episode.actions)
