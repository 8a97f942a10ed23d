# %% [markdown]
# # jboot in three questions

# %%
import jboot
from jboot import stats

# %% [markdown]
# ## How few no-shows can an airline count on?
# Eight flights had these numbers of passengers who never came. To overbook safely, the airline
# wants the 5th percentile. jboot answers, and warns that eight flights cannot settle it.

# %%
print("The 5th percentile of no-shows")
no_shows = [0, 1, 3, 2, 8, 2, 3, 4]
print(jboot.bootstrap(no_shows, stats.quantile(0.05), key=0))

# %% [markdown]
# ## Did the treatment change the yield?
# Dried weights of plants under two conditions (R's PlantGrowth; Dobson 1983, "An Introduction to
# Statistical Modelling"). They are different plants, so each group is resampled alone.

# %%
print("\nPlant weight, treated less control")
treated = [6.31, 5.12, 5.54, 5.50, 5.37, 5.29, 4.92, 6.15, 5.80, 5.26]
control = [4.17, 5.58, 5.18, 6.11, 4.50, 4.61, 5.17, 4.53, 5.33, 5.14]
gain = jboot.bootstrap((treated, control), stats.difference(stats.mean), paired=False, key=0)
print(gain)
print(f"With 95% confidence the gain is at least {gain.interval(alternative='greater').low:.2f}.")

# %% [markdown]
# ## How closely does stopping distance follow speed?
# Fifty cars of the 1920s, in mph and feet (R's cars; Ezekiel 1930, "Methods of Correlation
# Analysis"). A table's rows stay together. Any JAX function can stand beside a built-in.

# %%
print("\nSpeed and stopping distance")
# fmt: off
cars = {
    "speed": [4, 4, 7, 7, 8, 9, 10, 10, 10, 11, 11, 12, 12, 12, 12, 13, 13, 13, 13, 14, 14, 14,
              14, 15, 15, 15, 16, 16, 17, 17, 17, 18, 18, 18, 18, 19, 19, 19, 20, 20, 20, 20, 20,
              22, 23, 24, 24, 24, 24, 25],
    "distance": [2, 10, 4, 22, 16, 10, 18, 26, 34, 17, 28, 14, 20, 24, 28, 26, 34, 34, 46, 26,
                 36, 60, 80, 20, 26, 54, 32, 40, 32, 40, 50, 42, 56, 76, 84, 36, 46, 68, 32, 48,
                 52, 56, 64, 66, 54, 70, 92, 93, 120, 85],
}
# fmt: on


def feet_per_mph(cars):
    speed = cars["speed"] - cars["speed"].mean()
    return speed @ cars["distance"] / (speed @ speed)


print(jboot.bootstrap(cars, {"correlation": stats.correlation, "slope": feet_per_mph}, key=0))
