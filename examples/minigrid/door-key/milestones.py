"""Pay once for each step on the way to the goal."""

BONUSES = {"picked up yellow key": 0.2, "opened yellow door": 0.3}


def reward_fn(obs, action, env_reward, terminated, truncated, info, memory):
    event = info["event_text"]
    if event in memory:
        return 0.0
    memory[event] = True
    return BONUSES.get(event, 0.0)
