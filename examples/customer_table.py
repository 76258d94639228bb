"""From a raw customer table to described segments, and labels for new customers."""

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score

import cvi_tune

rng = np.random.default_rng(0)
segments = rng.choice(4, 1200, p=[0.4, 0.3, 0.2, 0.1])
spend = np.array([150, 900, 400, 6000])[segments]
visits = np.array([3, 30, 8, 14])[segments]
tenure_days = rng.normal(np.array([300, 1100, 2200, 1500])[segments], 110)
channel = np.array(["Web", "App", "Store", "Store"])[segments]
customers = pd.DataFrame(
    {
        "spend": np.round(spend * rng.lognormal(0, 0.3, 1200), 2),
        "visits": rng.poisson(visits),
        "age": np.round(rng.normal(np.array([27, 35, 64, 50])[segments], 4)),
        "joined": pd.Timestamp("2026-01-01") - pd.to_timedelta(tenure_days // 1, "D"),
        "channel": np.where(rng.random(1200) < 0.8, channel, "Phone"),
        "region": rng.choice(["North", "South", "East", "West"], 1200),
    }
).mask(rng.random((1200, 6)) < 0.05)
customers["customer_id"] = [f"C{number:05d}" for number in range(1200)]

result = cvi_tune.tune("auto", customers[:1000])
print(result.summary())
print(pd.DataFrame(result.describe_clusters()).to_string(index=False))

labels = np.concatenate([result.labels_, result.predict(customers[1000:])])
print(f"Agreement with the truth: {adjusted_rand_score(segments, labels):.2f}")
