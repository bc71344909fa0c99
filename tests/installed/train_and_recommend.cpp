// Usage: train_and_recommend DATA USER
#include <poise/poise.h>

#include <iostream>

int main(int count, char** arguments) try {
  if (count != 3) throw poise::InputError("usage: train_and_recommend DATA USER");
  const poise::Data data = poise::Data(arguments[1]).read();
  const poise::SavedModel model = poise::SavedModel::train(data, {{"model", "habit"}, {"epochs", "2"}});
  const poise::Recommendations next = model.recommend(data, {{"user", arguments[2]}, {"top", "3"}});
  for (const std::string& place : next.place) std::cout << place << '\n';
  return 0;
} catch (const poise::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
