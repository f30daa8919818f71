// PVL-delta with choosery's links, priors and correlated traits.
// It is centred, since the non-centred form gives half as many effective draws a second on these data.
data {
  int people;
  int trials;
  array[people, trials] int choice;
  array[people, trials] real payoff;
}
parameters {
  vector[4] mean_latent;
  vector<lower=0>[4] sd_latent;
  cholesky_factor_corr[4] root;
  array[people] vector[4] own;
}
model {
  mean_latent ~ std_normal();
  sd_latent ~ gamma(2, 3);
  root ~ lkj_corr_cholesky(2);
  own ~ multi_normal_cholesky(mean_latent, diag_pre_multiply(sd_latent, root));
  for (person in 1 : people) {
    real rate = inv_logit(1.7 * own[person, 1]);
    real shape = 2 * inv_logit(1.7 * own[person, 2]);
    real aversion = 10 * inv_logit(1.7 * own[person, 3] - log(4));
    real sensitivity = 3 ^ (5 * inv_logit(1.7 * own[person, 4] - log(4))) - 1;
    // Values are held already multiplied by the sensitivity, which saves Stan four products a trial.
    vector[4] value = rep_vector(0, 4);
    for (trial in 1 : trials - 1) {
      int deck = choice[person, trial];
      real x = payoff[person, trial];
      real utility = x == 0 ? 0 : sensitivity * (x > 0 ? x ^ shape : -aversion * (-x) ^ shape);
      value[deck] += rate * (utility - value[deck]);
      choice[person, trial + 1] ~ categorical_logit(value);
    }
  }
}
generated quantities {
  matrix[4, 4] correlation = multiply_lower_tri_self_transpose(root);
}
