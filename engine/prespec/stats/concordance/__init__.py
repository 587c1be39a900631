"""How closely a score agrees with a target when the rows come in clusters."""
