"""The settings that name functions: how a part reaches one above it, and what is swept when."""

JOB_KINDS = {
    "audit": "audits.running.run",
    "build": "environments.builds.building.build",
    "curriculum": "training.curriculum.preparing.prepare",
    "drafting": "workshop.drafting.running.run",
    "evaluation": "evaluations.running.run",
    "growing": "workshop.growing.running.run",
    "rescoring": "episodes.rescoring.running.run",
    "screening": "training.curriculum.identifiers.screening.run",
    "shaping": "workshop.shaping.running.run",
    "training": "training.runs.launch.running.run",
}
# The task that finds nodes for the jobs that need a place.
JOB_PLACER = "training.runs.tasks.schedule"
# It takes a group that names a curriculum, before the group starts.
GROUP_ENROLLER = "training.curriculum.playing.enrol"
# Each says what an owner stores in a part above the registry, which counts against its quota too.
STORAGE_METERS = [
    "training.curriculum.models.curricula.stored_bytes",
    "training.runs.models.progress.stored_bytes",
]

SWEEP_SECONDS = 10
# Each of these runs on some node, this many seconds apart. Two may overlap.
HUB_SWEEPS = {
    "accounts.tasks.deliver": SWEEP_SECONDS,
    "accounts.tasks.sweep": 600,
    "episodes.health.sweep": SWEEP_SECONDS,
    "episodes.peers.sweep": 60,
    "environments.tasks.sweep_drafts": 3600,
    "episodes.retention.sweep": SWEEP_SECONDS,
    "episodes.tasks.sweep": SWEEP_SECONDS,
    "episodes.worlds.sweep": 300,
    "hub.tasks.sample_demand": SWEEP_SECONDS,
    "jobs.tasks.sweep": SWEEP_SECONDS,
    "nodes.tasks.sweep": SWEEP_SECONDS,
    "recordings.tasks.sweep": SWEEP_SECONDS,
    "training.curriculum.tasks.sweep": SWEEP_SECONDS,
    "training.runs.tasks.sweep": SWEEP_SECONDS,
    "training.runs.tasks.fire_schedules": SWEEP_SECONDS,
    JOB_PLACER: SWEEP_SECONDS,
    "workshop.tasks.sweep": 600,
}
# Each of these runs on every node, SWEEP_SECONDS apart.
NODE_SWEEPS = [
    "environments.tasks.sweep_copies",
    "hub.tasks.note_refusals",
    "sandboxes.tasks.sweep",
    "training.runs.tasks.sweep_workplaces",
]
