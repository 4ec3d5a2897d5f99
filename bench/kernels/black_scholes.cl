// The normal distribution function, by formula 26.2.17 of Abramowitz and Stegun.
static float normal(float d) {
  float k = 1.0f / (1.0f + 0.2316419f * fabs(d));
  float series = k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
  float tail = 0.39894228f * exp(-0.5f * d * d) * series;
  return d > 0 ? 1.0f - tail : tail;
}

// The prices of European options.
kernel void black_scholes(global const float *spots, global const float *strikes, global const float *years,
                          global float *calls, global float *puts, float rate, float volatility) {
  uint i = get_global_id(0);
  float spot = spots[i], strike = strikes[i], time = years[i];
  float spread = volatility * sqrt(time);
  float d1 = (log(spot / strike) + (rate + 0.5f * volatility * volatility) * time) / spread;
  float n1 = normal(d1), n2 = normal(d1 - spread);
  float discounted = strike * exp(-rate * time);
  calls[i] = spot * n1 - discounted * n2;
  puts[i] = discounted * (1.0f - n2) - spot * (1.0f - n1);
}
