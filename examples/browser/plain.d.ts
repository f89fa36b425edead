declare module "*/dish.ts?plain" {
  export const Dish: typeof import("./dish.ts").Dish;
}
